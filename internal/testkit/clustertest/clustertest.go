// Package clustertest lays out stock NATS servers on loopback, configured as
// "reprise nats-config" says, for tests, benchmarks and "make cluster".
package clustertest

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/reprise/reprise"
)

const startPatience = time.Minute

// Server is one server's place.
type Server struct {
	Name    string
	Config  string // the path of its configuration file
	URL     string
	Monitor string
}

// Cluster is the places of servers that know each other.
type Cluster []Server

// Lay writes the configuration of n servers into dir, with free ports, a random
// password, and the given lines. One server alone is not clustered.
func Lay(dir string, n int, lines string) (Cluster, error) {
	ports, err := freePorts(3 * n)
	if err != nil {
		return nil, err
	}
	password, routes := "p"+rand.Text(), make([]string, n)
	for i := range routes {
		routes[i] = fmt.Sprintf(`"nats://route:%s@127.0.0.1:%d"`, password, ports[3*i+2])
	}
	cluster := make(Cluster, n)
	for i := range cluster {
		name := fmt.Sprint("server-", i+1)
		cluster[i] = Server{
			Name: name, Config: filepath.Join(dir, name+".conf"),
			URL:     fmt.Sprintf("nats://game:%s@127.0.0.1:%d", password, ports[3*i]),
			Monitor: fmt.Sprintf("http://127.0.0.1:%d", ports[3*i+1]),
		}
		config := fmt.Sprintf("server_name: %s\nlisten: 127.0.0.1:%d\nhttp: 127.0.0.1:%d\nstore_dir: %q\nlog_file: %q\nauthorization { users: [{ user: game, password: %s }] }\n",
			name, ports[3*i], ports[3*i+1], filepath.Join(dir, name), filepath.Join(dir, name+".log"), password)
		if n > 1 {
			config += fmt.Sprintf("cluster {\n  name: local\n  listen: 127.0.0.1:%d\n  authorization { user: route, password: %s }\n  routes: [%s]\n}\n",
				ports[3*i+2], password, strings.Join(routes, ", "))
		}
		if err := os.WriteFile(cluster[i].Config, []byte(config+lines), 0o600); err != nil {
			return nil, err
		}
	}
	return cluster, nil
}

// freePorts picks below the range that the system hands out by itself, so that
// a server that was killed finds its ports free again.
func freePorts(n int) (ports []int, err error) {
	for tries := 0; len(ports) < n; tries++ {
		port := 15000 + mathrand.IntN(15000)
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if tries > 100 {
			return nil, err
		}
	}
	return ports, nil
}

// Options returns what a node needs to run on the cluster.
func (c Cluster) Options() reprise.Cluster {
	var urls, monitors []string
	for _, s := range c {
		urls, monitors = append(urls, s.URL), append(monitors, s.Monitor)
	}
	return reprise.Cluster{URL: strings.Join(urls, ","), Monitors: monitors}
}

// Running is a cluster's servers in this process.
type Running []*server.Server

// Stop returns once every server has stopped.
func (r Running) Stop() {
	for _, s := range r {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// Start runs every server in this process, and returns once they have a leader.
func (c Cluster) Start() (running Running, err error) {
	for _, place := range c {
		s, err := Serve(place.Config)
		if err != nil {
			running.Stop()
			return nil, err
		}
		running = append(running, s)
	}
	ready := func(s *server.Server) bool { return len(c) == 1 || len(s.JetStreamClusterPeers()) == len(c) }
	for deadline := time.Now().Add(startPatience); !slices.ContainsFunc(running, ready); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			running.Stop()
			return nil, errors.New("the servers have elected no leader")
		}
	}
	return running, nil
}

// Serve runs the server of one configuration file in this process.
func Serve(config string) (*server.Server, error) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		return nil, err
	}
	options.NoSigs = true
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	s.ConfigureLogger()
	s.Start()
	if !s.ReadyForConnections(startPatience) {
		s.Shutdown()
		return nil, fmt.Errorf("the server did not start: see %s", options.LogFile)
	}
	return s, nil
}
