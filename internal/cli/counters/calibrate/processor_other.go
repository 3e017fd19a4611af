//go:build !amd64

package calibrate

// processorKernels has none here, so instructions and branches stay unclassified.
func processorKernels() []kernel { return nil }
