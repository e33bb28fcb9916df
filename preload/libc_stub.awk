# From imports.list: with `part=source` the C source of a stub for libc.so.6, and with `part=map`
# its version script. `only_version`, if set, takes the place of the listed ones.
/^#/ || NF == 0 { next }

part == "source" { print ($3 == "data" ? "void *" $1 ";" : "void " $1 "(void) {}") }

{
	version = only_version == "" ? $2 : only_version
	if (!(version in names))
		order[++versions] = version
	names[version] = names[version] " " $1 ";"
}

END {
	for (i = 1; part == "map" && i <= versions; i++)
		print order[i] " {" names[order[i]] " };"
}
