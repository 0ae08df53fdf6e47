"""The kinds of track: what gives the reply in a conversation."""
