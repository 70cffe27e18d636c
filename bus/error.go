package bus

import (
	"errors"
	"fmt"
	"strings"
)

// Error is why a message was not carried out. Its code travels in the header
// Nats-Service-Error-Code.
type Error struct {
	Code int    `json:"code"`
	Text string `json:"text"`
}

// The kinds of error. Test for them with [errors.Is].
var (
	ErrBadPayload = &Error{400, "bad payload"}
	ErrForbidden  = &Error{403, "not open to outsiders"}
	ErrNoHandler  = &Error{404, "no handler"}
	ErrTimeout    = &Error{408, "timed out"}
	ErrRefused    = &Error{409, "refused by the handler"}
	ErrTooLarge   = &Error{413, "too large"}
	ErrOverloaded = &Error{429, "overloaded"}
	ErrFailed     = &Error{500, "failed"}
)

// maxErrorText keeps an error's text within what a NATS header can carry.
const maxErrorText = 2000

func (e *Error) Error() string { return e.Text }

// Is reports whether target is an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Withf returns an error of the same kind with a text of its own.
func (e *Error) Withf(format string, args ...any) *Error {
	text := fmt.Sprintf(format, args...)
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "…"
	}
	return &Error{e.Code, strings.ToValidUTF8(text, "\uFFFD")}
}

// AsError gives err a code: that of an Error which it wraps, or else that of
// [ErrRefused]. It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	kind, ok := errors.AsType[*Error](err)
	if !ok {
		kind = ErrRefused
	}
	return kind.Withf("%v", err)
}
