"""What an extension is made of. `helpkin/api.py` makes these names public."""
