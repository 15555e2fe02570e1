"""The rules that find the next link of a chain. Each file covers one kind of fault."""
