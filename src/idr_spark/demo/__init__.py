"""Made-up retail data, and the story that `idr demo` tells with it."""
