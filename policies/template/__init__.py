"""A site's template: the lines that most of its pages repeat, which are furniture and no page's own."""
