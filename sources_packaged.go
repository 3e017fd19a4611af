//go:build packaged

package jprof

import "embed"

// Sources is empty in a CLI that make builds beside its library.
var Sources embed.FS
