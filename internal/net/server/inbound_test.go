package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The network cuts a client's bytes anywhere, and the scanner must not care.
func FuzzScanIsTheSameHoweverBytesArrive(f *testing.F) {
	f.Add([]byte("PUB app.a.b 9\r\nSUB x 1\r\n\r\nPING\r\nhpub other box 12 14\r\nNATS/1.0\r\n\r\n{}\r\nSUB > 1\r\n"), uint8(7))
	f.Add([]byte("PUB _reprise.app.batch box 3\r\nabc\r\nPUB app.a.b 2\r\n{"), uint8(2))
	f.Add([]byte("PUB app.a.b -1\r\n"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		fresh := newScanner("app", false)
		whole, pieces := fresh, fresh
		want, wantErr := whole.scan(data)

		var got chunk
		var err error
		for end := 0; end < len(data) && err == nil; {
			end = min(end+1+int(step), len(data))
			var c chunk
			c, err = pieces.scan(data[got.size:end])
			got = chunk{got.size + c.size, got.operations + c.operations, got.inputs + c.inputs, got.subscribes || c.subscribes}
		}
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
	})
}
