package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// requestWait is how long a client may take over the head of its request.
const requestWait = 10 * time.Second

// Handler serves the page in a folder. A browser asks each time whether a file has changed.
func Handler(dir string) (http.Handler, error) {
	if _, err := os.Stat(filepath.Join(dir, programFile)); err != nil {
		return nil, fmt.Errorf("%s holds no game's page: make one with `reprise web build`", dir)
	}
	files := http.FileServerFS(os.DirFS(dir))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		files.ServeHTTP(w, r)
	}), nil
}

// serve serves until ctx ends.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: requestWait}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
