package jetstream

import "net"

// gagDialer makes connections that write only while the host holds its lease.
type gagDialer struct{ host *Host }

func (d gagDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, requestTimeout)
	if err != nil {
		return nil, err
	}
	return gagged{conn, d.host}, nil
}

type gagged struct {
	net.Conn
	host *Host
}

func (g gagged) Write(data []byte) (int, error) {
	if err := g.host.lease.await(g.host.alive); err != nil {
		return 0, err
	}
	return g.Conn.Write(data)
}
