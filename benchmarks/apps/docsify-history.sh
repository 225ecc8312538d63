#!/bin/bash
# docsify with a path for each article. Seed: /
ROUTES=history exec bash "$(dirname "$0")/docsify.sh" "$@"
