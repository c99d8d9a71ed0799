module example.com/ingot/examples

go 1.26
