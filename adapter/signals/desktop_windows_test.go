package signals_test

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/adapter/signals"
	"github.com/reprise/reprise/internal/testkit/windowstest"
)

func TestALogoffWaitsUntilTheGameHasQuit(t *testing.T) {
	listener := signals.Listen()
	require.NoError(t, windowstest.LogOff(os.Getpid(), true))
	select {
	case <-listener.Asked():
		require.Fail(t, "a logoff that was called off made the game quit")
	default:
	}

	var saved atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		<-listener.Asked()
		saved.Store(os.WriteFile(t.TempDir()+`\save`, nil, 0o600) == nil)
		listener.Stop()
	}()
	require.NoError(t, windowstest.LogOff(os.Getpid(), false))
	require.True(t, saved.Load(), "Windows would have killed the game by now")
	<-stopped
	assert.ErrorIs(t, windowstest.Close(os.Getpid()), errors.ErrUnsupported, "the window is gone")
}

func TestTaskkillAsksTheGameToQuit(t *testing.T) {
	listener := signals.Listen()
	defer listener.Stop()
	require.NoError(t, windowstest.Close(os.Getpid()))
	<-listener.Asked()
}
