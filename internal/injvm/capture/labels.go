package capture

// #include "capture.h"
import "C"

import (
	"unsafe"

	"jprof/internal/unwind/sample"
)

// Labels reads the labels that the Java API has given to the thread with this Java id.
func Labels(id uint64) sample.Labels {
	if !HasLabels() {
		return ""
	}
	labels := make([]byte, C.JPROF_MAX_LABELS)
	return decodeLabels(labels[:C.jprof_copy_labels(C.uint64_t(id), (*C.char)(unsafe.Pointer(&labels[0])), C.JPROF_MAX_LABELS)])
}

func decodeLabels(copied []byte) sample.Labels {
	var labels []byte
	for len(copied) > 0 {
		value := 2 + 2*int(copied[0])
		end := value + 2*int(copied[1])
		labels = sample.AppendLabel(labels, sample.Name{Bytes: copied[2:value], Wide: true}.String(), sample.Name{Bytes: copied[value:end], Wide: true}.String())
		copied = copied[end:]
	}
	return sample.Labels(labels)
}

// HasLabels reports whether the program has ever set a label.
func HasLabels() bool { return load32(&C.jprof_label_tables) != 0 }
