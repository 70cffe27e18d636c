//go:build !windows

package signals

// watchDesktop has nothing to do: here a logoff or a shutdown sends signals.
func (*Listener) watchDesktop() (stop func()) { return func() {} }
