package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus/nats/embedded"
)

// config is the flags of serve.
type config struct {
	dir, listen, webSocket string
	origins                []string
	certificate, key       string
	tables                 int
}

func serveCommand() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the page, and any number of tables",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			return serve(ctx, c, log, func(url string) { fmt.Fprintln(cmd.OutOrStdout(), url) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.dir, "dir", "data", "the `folder` that holds a data folder for each table")
	flags.StringVar(&c.listen, "listen", "127.0.0.1:8080", "the page's `address`")
	flags.StringVar(&c.webSocket, "websocket", embedded.DefaultListen, "the `address` of NATS over WebSocket")
	flags.StringSliceVar(&c.origins, "origin", nil, "the page's `URL` as players type it, if that is not --listen")
	flags.StringVar(&c.certificate, "tls-cert", "", "a certificate `file` for both addresses, needed beyond loopback")
	flags.StringVar(&c.key, "tls-key", "", "the `file` with its private key")
	flags.IntVar(&c.tables, "tables", defaultTables, "no new game starts while this `number` of tables are open")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

// serve runs until ctx ends, and then saves and closes every table.
func serve(ctx context.Context, c config, log *slog.Logger, ready func(url string)) (err error) {
	if c.tables < 1 {
		return fmt.Errorf("--tables is %d, and must be at least 1", c.tables)
	}
	secure, err := c.tlsConfig()
	if err != nil {
		return err
	}
	listener, origins, err := c.listenForPage(secure)
	if err != nil {
		return err
	}
	defer listener.Close()
	server, err := embedded.Start(embedded.Options{WebSocketListen: c.webSocket, TLS: secure, AllowedOrigins: origins, Logger: log})
	if err != nil {
		return err
	}
	defer server.Close()
	tables, err := newLobby(c.dir, c.tables, server, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, tables.close()) }()

	web := &http.Server{Handler: site(tables), ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	ready(origins[0])
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c config) tlsConfig() (*tls.Config, error) {
	if c.certificate == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certificate, c.key)
	if err != nil {
		return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}

// listenForPage also returns the origins under which a browser may know the page.
func (c config) listenForPage(secure *tls.Config) (net.Listener, []string, error) {
	address, err := net.ResolveTCPAddr("tcp", c.listen)
	if err != nil {
		return nil, nil, fmt.Errorf("--listen: %w", err)
	}
	if !address.IP.IsLoopback() && (secure == nil || len(c.origins) == 0) {
		return nil, nil, fmt.Errorf("--listen %s is beyond loopback: give --tls-cert, --tls-key and --origin", c.listen)
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	scheme := "http://"
	if secure != nil {
		scheme, listener = "https://", tls.NewListener(listener, secure)
	}
	if len(c.origins) > 0 {
		return listener, c.origins, nil
	}
	bound := listener.Addr().(*net.TCPAddr)
	return listener, []string{scheme + bound.String(), scheme + "localhost:" + strconv.Itoa(bound.Port)}, nil
}
