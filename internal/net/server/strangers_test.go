package server

import (
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// caller is a listener with one connection, from an address.
type caller struct {
	net.Listener
	net.Conn
	from string
}

func (c *caller) Accept() (net.Conn, error) {
	if c.Conn != nil {
		return nil, net.ErrClosed
	}
	c.Conn, _ = net.Pipe()
	return c, nil
}

func (c *caller) Close() error { return c.Conn.Close() }

func (c *caller) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(c.from), 1))
}

func TestFailedLoginsCountAgainstTheirAddressForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := throttle(nil)
		fails := func(from string) (heard bool) {
			l.Listener = &caller{from: from}
			conn, err := l.Accept()
			return err == nil && conn.Close() == nil
		}
		for range maxStrangers {
			assert.True(t, fails("192.0.2.1"))
			assert.True(t, fails("2001:db8::1"))
		}
		for from, heard := range map[string]bool{
			"192.0.2.1": false, "::ffff:192.0.2.1": false, "2001:db8::2": false, "192.0.2.2": true, "2001:db8:0:1::1": true,
		} {
			assert.Equal(t, heard, fails(from), from)
		}
		time.Sleep(strangerPenalty)
		synctest.Wait()
		assert.Empty(t, l.strangers)
		assert.True(t, fails("192.0.2.1"))
	})
}
