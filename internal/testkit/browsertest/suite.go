package browsertest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Run runs a subtest in a browser that is already started. The browser's failures are that subtest's.
func (b *Browser) Run(t *testing.T, name string, test func(*testing.T, *Browser)) {
	t.Run(name, func(sub *testing.T) {
		b.t = sub
		test(sub, b)
	})
	b.t = t
}

// EachWithoutStorage is like [Each], for a player who lets no site store anything.
func EachWithoutStorage(t *testing.T, test func(*testing.T, *Browser)) {
	t.Run("chromium", func(t *testing.T) { test(t, Chromium(t, BlockSiteData)) })
	t.Run("firefox", func(t *testing.T) {
		b := Firefox(t)
		args := b.process.cmd.Args
		path := filepath.Join(args[slices.Index(args, "--profile")+1], "user.js")
		preferences, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, append(preferences, `user_pref("network.cookie.cookieBehavior", 2);`...), 0o600))
		b.Restart()
		test(t, b)
	})
}
