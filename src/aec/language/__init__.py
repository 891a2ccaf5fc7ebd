"""Language models, the sentence encoder, and the reading of text into facts."""
