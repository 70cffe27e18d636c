// Package logfile keeps the sessions of a game on disk, one file each.
//
// A log is a header, a keyframe, and then blocks of steps with more keyframes
// between them. A [Writer] commits steps in groups, off its caller's goroutine,
// and says when each is durable. A [Reader] reads a log that is sealed, cut off
// by a crash, or still being written. Damage to what was synced is an error that
// wraps state.ErrDamaged; it is never taken for the end.
//
// docs/formats.md specifies the bytes.
package logfile
