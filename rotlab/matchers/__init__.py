"""Each kind of model, and the matcher with which it turns a tile into poses. `protocol` joins them."""
