package jetstream

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"

	js "github.com/nats-io/nats.go/jetstream"
)

// The store's client only uploads. It would read through a consumer, with waits
// that cannot be cancelled, and it neither sees the chunks of an unfinished
// upload nor ever forgets a deleted object. So the rest works on its stream.

func (s *space) objectsStream() string { return "OBJ_" + s.objectsName() }

// subjectsOf returns where an object's content is, and its description.
func (s *space) subjectsOf(o object) (chunks, meta string) {
	prefix := "$O." + s.objectsName()
	return prefix + ".C." + o.Chunks, prefix + ".M." + base64.URLEncoding.EncodeToString([]byte(o.Name))
}

// copyObject writes an object to w, and checks its digest.
func (s *space) copyObject(ctx context.Context, w io.Writer, o object) error {
	subject, _ := s.subjectsOf(o)
	hash := sha256.New()
	for next := uint64(1); ; {
		chunks, err := fetch(ctx, func(ctx context.Context) ([]record, error) { return s.readFrom(ctx, s.objectsStream(), subject, next) })
		if err != nil {
			return err
		}
		for _, chunk := range chunks {
			if _, err := io.MultiWriter(w, hash).Write(chunk.data); err != nil {
				return err
			}
			next = chunk.number + 1
		}
		switch {
		case fmt.Sprintf("%x", hash.Sum(nil)) == o.Digest:
			return nil
		case len(chunks) == 0: // the replica is behind, or a newer save has replaced it
			return fmt.Errorf("the object %s in %s is incomplete or damaged", o.Name, s.objectsName())
		}
	}
}

func (s *space) createObjects(ctx context.Context, replicas int) error {
	_, err := s.api.CreateObjectStore(ctx, js.ObjectStoreConfig{Bucket: s.objectsName(), Replicas: replicas})
	if errors.Is(err, js.ErrBucketExists) {
		return nil
	}
	return err
}

// contents has every subject that the store has messages on.
type contents map[string]uint64

// stored asks the store's leader for its contents. If the store is gone, it makes a new one.
func (s *space) stored(ctx context.Context) (contents, error) {
	stream, err := s.api.Stream(ctx, s.objectsStream())
	if errors.Is(err, js.ErrStreamNotFound) {
		return nil, s.createObjects(ctx, s.stream.CachedInfo().Config.Replicas)
	} else if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, js.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	if info.Cluster != nil && info.Cluster.Leader == "" {
		return nil, errors.New("the object store has no leader")
	}
	return info.State.Subjects, nil
}

// holds goes by an object's description, which is written last.
func (s *space) holds(stored contents, o object) bool {
	_, meta := s.subjectsOf(o)
	return stored[meta] > 0
}

// unneeded returns those of the store's subjects that hold nothing of a catalog.
func (s *space) unneeded(subjects []string, c catalog) []string {
	needed := map[string]bool{}
	for _, o := range c.files {
		chunks, meta := s.subjectsOf(o)
		needed[chunks], needed[meta] = true, true
	}
	return slices.DeleteFunc(subjects, func(subject string) bool { return needed[subject] })
}

// discard removes subjects from the store. It gives up at the first failure: the
// next host sweeps up the rest.
func (s *space) discard(ctx context.Context, subjects []string) {
	for _, subject := range subjects {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		err := s.objectData.Purge(limited, js.WithPurgeSubject(subject))
		cancel()
		if err != nil {
			return
		}
	}
}
