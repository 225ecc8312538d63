"""The guesses that spare fetches of traps and aliases. All of it runs on the store's thread.

`learner` weighs each new page, by `novelty`, into its site's `knowledge`: tallies for `traps`, and rules for
`parameters`. `screen` holds waiting URLs against those, and leaves aliases to `merging`. The committer calls
both through `filter`.
"""
