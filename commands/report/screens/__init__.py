"""The console's screens. Each module gives its `routes`, all of them one level deep."""
