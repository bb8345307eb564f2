"""The kinds of campaign, and the parts that several of them share."""
