module scenes

go 1.13
