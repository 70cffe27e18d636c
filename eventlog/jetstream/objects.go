package jetstream

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

var errStalled = errors.New("the object store has stopped sending")

// copyObject writes an object to w, and checks its digest. The store's reader
// heeds no cancellation, and waits out its deadline for an object that was
// deleted meanwhile. So it runs apart, and is left behind if it stalls.
func (s *space) copyObject(ctx context.Context, w io.Writer, name string) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	from, to := io.Pipe()
	defer from.Close()
	defer context.AfterFunc(ctx, func() { to.CloseWithError(ctx.Err()) })()
	stall := time.AfterFunc(requestTimeout, func() { to.CloseWithError(errStalled) })
	defer stall.Stop()
	go func() {
		content, err := s.objects.Get(ctx, name)
		if err == nil {
			defer content.Close()
			_, err = io.Copy(to, content)
		}
		to.CloseWithError(err)
	}()
	for {
		if _, err := io.CopyN(w, from, 64<<10); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		stall.Reset(requestTimeout)
	}
}

// removeObject deletes an object, and the marker that the store would keep of it for ever.
func (s *space) removeObject(ctx context.Context, name string) error {
	if err := s.objects.Delete(ctx, name); err != nil {
		return err
	}
	stream, err := s.api.Stream(ctx, "OBJ_"+s.objectsName())
	if err != nil {
		return err
	}
	return stream.Purge(ctx, js.WithPurgeSubject("$O."+s.objectsName()+".M."+base64.URLEncoding.EncodeToString([]byte(name))))
}
