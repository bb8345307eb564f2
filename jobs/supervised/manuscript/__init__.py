"""The tables that a manuscript needs: the flow of rows, the cohort, and TRIPOD+AI."""
