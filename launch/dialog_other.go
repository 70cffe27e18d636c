//go:build !windows && (!unix || android || ios)

package launch

// A page or an app has the screen, and shows its errors itself.

func stderrIsRead() bool { return true }

func showDialog(_, _ string) {}
