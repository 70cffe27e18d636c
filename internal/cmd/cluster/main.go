// Cluster runs three NATS servers on loopback, each in a process of its own, until
// it is interrupted. They keep their data in a temporary folder, which it removes.
//
//	cluster [NAMESPACE...]
//	cluster -serve FILE    one server, from its configuration file
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/reprise/reprise/adapter/signals"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/clustertest"
)

func main() {
	config := flag.String("serve", "", "run one server from this configuration `file`")
	flag.Parse()
	listener := signals.Listen()
	listener.WatchParent()
	var err error
	if *config != "" {
		err = serve(*config, listener.Asked())
	} else {
		err = run(flag.Args(), listener.Asked())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func serve(config string, quit <-chan struct{}) error {
	server, err := clustertest.Serve(config)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	<-quit
	server.Shutdown()
	return nil
}

func run(namespaces []string, quit <-chan struct{}) error {
	games := []protocol.Subjects{bus.DefaultNamespace}
	for _, namespace := range namespaces {
		game, err := protocol.SubjectsOf(namespace)
		if err != nil {
			return err
		}
		games = append(games, game)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reprise-cluster-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cluster, err := clustertest.Lay(dir, 3, jetstream.Config(games...))
	if err != nil {
		return err
	}
	for _, place := range cluster {
		ctx, kill := context.WithCancel(context.Background())
		child := exec.CommandContext(ctx, self, "-serve", place.Config)
		child.Stderr = os.Stderr
		if err := start(child); err != nil {
			kill()
			return fmt.Errorf("%s: %w", place.Name, err)
		}
		defer func() {
			kill()
			_ = child.Wait() // it was killed
		}()
		fmt.Printf("# %s: pid %d, %s\n", place.Name, child.Process.Pid, place.Config)
	}
	options := cluster.Options()
	fmt.Printf("export NATS_URL=%s\nexport NATS_MONITORS=%s\n# Ctrl-C stops the servers, and deletes their data\n", options.URL, strings.Join(options.Monitors, ","))
	<-quit
	return nil
}

// start returns once a server has said that it is ready.
func start(child *exec.Cmd) error {
	out, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err == nil {
		_, err = fmt.Fscanln(out, new(string))
	}
	return err
}
