"""Reading and converting what is known of the categories: similarities, features and trees."""
