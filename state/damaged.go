package state

import "errors"

// ErrDamaged is wrapped by every error that says a slot or log cannot be
// trusted: a failed checksum, a cut-off file, a file of another kind or of a
// newer format. The tools exit with status 3 on it.
var ErrDamaged = errors.New("damaged file")
