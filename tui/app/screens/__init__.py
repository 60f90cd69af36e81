"""The six screens, and the dialogs that belong to one of them."""
