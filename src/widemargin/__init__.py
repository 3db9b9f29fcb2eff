"""Support vector machines and the optimisers that train them."""
