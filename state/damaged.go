package state

import "errors"

// ErrDamaged is wrapped by every error that says a slot or log cannot be
// trusted: a failed checksum, a cut-off file, or a file of another kind. The
// tools exit with status 3 on it.
var ErrDamaged = errors.New("damaged file")

// ErrNewer is wrapped by every error that says a slot, log or report comes from
// a newer build than this one. Nothing is wrong with such a file, so it needs no
// repair. The tools exit with status 2 on it.
var ErrNewer = errors.New("written by a newer build")
