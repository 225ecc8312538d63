"""The guesses that spare fetches of traps and aliases. All of it runs on the store's thread.

`learner` weighs each new page, by `novelty`, into its site's `knowledge`: tallies for `traps`, and rules for
`parameters`. `screen` holds waiting URLs against those. The ledger calls both through `guard`.
"""
