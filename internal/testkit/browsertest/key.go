package browsertest

import "unicode"

// Key is a key of a US keyboard.
type Key struct {
	key, code string // as in a KeyboardEvent
	virtual   int    // its code on Windows, which Chromium wants everywhere
	text      string // what it types
	webDriver rune
}

// The keys that have names.
var (
	Tabulator = Key{"Tab", "Tab", 9, "", 0xE004}
	Enter     = Key{"Enter", "Enter", 13, "\r", 0xE006}
	Shift     = Key{"Shift", "ShiftLeft", 16, "", 0xE008}
	Escape    = Key{"Escape", "Escape", 27, "", 0xE00C}
	Space     = Key{" ", "Space", 32, " ", ' '}
	Left      = Key{"ArrowLeft", "ArrowLeft", 37, "", 0xE012}
	Up        = Key{"ArrowUp", "ArrowUp", 38, "", 0xE013}
	Right     = Key{"ArrowRight", "ArrowRight", 39, "", 0xE014}
	Down      = Key{"ArrowDown", "ArrowDown", 40, "", 0xE015}
	F5        = Key{"F5", "F5", 116, "", 0xE035}
	F9        = Key{"F9", "F9", 120, "", 0xE039}
)

// Letter returns the key of a letter from a to z.
func Letter(r rune) Key {
	capital := unicode.ToUpper(r)
	return Key{string(r), "Key" + string(capital), int(capital), string(r), r}
}
