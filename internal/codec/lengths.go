package codec

import (
	"fmt"
	"math/bits"
)

// checkLengths completes the library's check of data. That cuts each length to an
// int, so on a 32-bit system it takes 1<<32 for 0.
func checkLengths(data []byte) error {
	for bits.UintSize == 32 && len(data) > 0 {
		h, rest := readHead(data)
		if majorBytes <= h.major && h.major <= majorMap && h.arg > uint64(len(rest)) {
			return fmt.Errorf("a length of %d is beyond the end", h.arg)
		}
		if data = rest; h.major == majorBytes || h.major == majorText {
			data = rest[h.arg:]
		}
	}
	return nil
}
