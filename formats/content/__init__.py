"""What a watched document says, apart from its noise."""
