"""The browser editor for cuts and montages."""
