package workload

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// TextMarker starts every line of a generated paste, so that a leaked fragment can be searched for.
const TextMarker = "private-text "

// generateText returns about size bytes. Every line is unique if serial is.
func generateText(serial int64, size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%s%d\t%d \x00é\r\n", TextMarker, serial, text.Len())
	}
	return text.String()
}

func computeDigest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
