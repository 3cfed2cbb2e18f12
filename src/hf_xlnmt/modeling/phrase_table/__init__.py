"""The phrase table of one direction, and the model that translates out-of-vocabulary words."""
