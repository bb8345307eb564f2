"""From raw values to the columns that learners are fitted to."""
