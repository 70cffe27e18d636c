package state

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// maxSlotName is the longest name of a slot, in bytes.
const maxSlotName = 1024

// CheckSlotName accepts any text that a player might type: all UTF-8 that is
// neither empty nor longer than 1,024 bytes.
func CheckSlotName(name string) error {
	switch {
	case name == "":
		return errors.New("a slot needs a name")
	case len(name) > maxSlotName:
		return fmt.Errorf("the slot name %.40q… has %d bytes: the limit is %d", name, len(name), maxSlotName)
	case !utf8.ValidString(name):
		return fmt.Errorf("the slot name %.40q is not UTF-8 text", name)
	}
	return nil
}
