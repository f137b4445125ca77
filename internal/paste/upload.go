package paste

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/shard"
)

// The buffer for a text of unknown size starts at initialBufferSize, which fits a
// typical paste, and is multiplied by bufferGrowthFactor up to chunkSize.
const (
	initialBufferSize  = 16 << 10
	bufferGrowthFactor = 4
)

var errAbandoned = fmt.Errorf("the paste took so long to store that it was abandoned: %w", shard.ErrUnavailable)

// An upload is one attempt at a create. It holds one chunk in memory at a time.
type upload struct {
	*Service
	request     CreateRequest
	deadline    time.Time
	record      record
	reservation quota.Reservation

	chunk        []byte
	atEOF        bool
	receivedSize int64
	hash         hash.Hash
	// hasPendingRecord means that the record may be in the store, in statePending.
	hasPendingRecord bool
	// quotaErr is returned unless the request turns out to be a replay.
	quotaErr error
}

func (s *Service) newUpload(owner string, request CreateRequest, ownerQuota units.Size) *upload {
	id := s.chooseID()
	deadline := s.now().Add(time.Duration(s.settings.UploadTimeout))
	return &upload{
		Service:  s,
		request:  request,
		deadline: deadline,
		record: record{
			id:          id,
			state:       statePending,
			owner:       owner,
			retainUntil: deadline.Add(cleanup.SlotDuration).UnixMilli(),
		},
		reservation: quota.Reservation{
			Entry: quota.Entry{Page: quota.Page{Owner: owner}, PasteID: id},
			Quota: ownerQuota,
		},
		hash: sha256.New(),
	}
}

// receiveText reads the whole text. If it fits one chunk, it stays in memory.
// Otherwise it is stored under a pending record.
func (u *upload) receiveText(ctx context.Context) error {
	if err := u.readChunk(); err != nil {
		return err
	}
	if !u.atEOF {
		if err := u.receiveLargeText(ctx); err != nil {
			return err
		}
	}
	u.record.size = u.receivedSize
	u.record.digest = string(u.hash.Sum(nil))
	return nil
}

func (u *upload) receiveLargeText(ctx context.Context) error {
	err := u.storeChunks(ctx)
	mayHaveRequestKey := u.request.RequestKey != "" || u.request.Trailer != nil
	if problem.KindOf(err) != problem.Forbidden || !mayHaveRequestKey {
		return err
	}
	// The quota is exceeded, but a replay needs no space. Detecting one takes the hash of the whole text.
	u.quotaErr = err
	for !u.atEOF {
		if err := u.readChunk(); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) storeChunks(ctx context.Context) error {
	u.reservation.Size = max(u.request.Size, u.receivedSize)
	u.record.size = u.request.Size
	if u.request.Size < 0 {
		u.record.size = int64(u.settings.MaxSize)
	}
	if err := u.insertRecord(ctx); err != nil {
		return err
	}
	for index := int64(0); len(u.chunk) > 0; index++ {
		if err := u.reservation.CheckSize(u.receivedSize); err != nil {
			return err
		}
		if err := u.storeChunk(ctx, chunkID{u.record.id, index}, u.chunk); err != nil {
			return err
		}
		u.failpoint("chunk stored")
		if err := u.readChunk(); err != nil {
			return err
		}
	}
	if u.receivedSize == u.reservation.Size {
		return nil
	}
	return u.usage.Resize(ctx, &u.reservation, u.receivedSize)
}

// insertRecord reserves quota, and inserts the record together with rows.
//
// An insert silently loses to a sweeper that found no record and wrote a tombstone.
// No sweeper can do that before the slot of the check task is sealed, so only a create
// that is minutes late needs a compare-and-swap to find out.
func (u *upload) insertRecord(ctx context.Context, rows ...shard.Row) error {
	if err := u.usage.Reserve(&u.reservation); err != nil {
		return err
	}
	u.record.pageIndex = u.reservation.Page.Index
	u.record.createdAt = u.reservation.CreatedAt
	u.failpoint("reserved")
	u.hasPendingRecord = u.record.state == statePending
	rows = append(rows, shard.Row{Key: getRecordKey(u.record.id), Value: u.record.encode()})
	if err := u.store.Insert(ctx, rows...); err != nil {
		return err
	}
	isUnsealed, err := u.reservation.CheckTask.CheckUnsealed()
	if isUnsealed || err != nil {
		return err
	}
	_, err = u.updateRecord(ctx, u.record.id, func(r *record) error {
		if r.state != u.record.state {
			return errAbandoned
		}
		return nil
	})
	return err
}

// readChunk replaces u.chunk with the next chunk, which is empty after the end of
// the text. It leaves capacity for the checksum.
func (u *upload) readChunk() error {
	u.chunk = u.chunk[:0]
	for !u.atEOF && len(u.chunk) < chunkSize {
		if cap(u.chunk)-len(u.chunk) <= checksumSize {
			u.chunk = slices.Grow(u.chunk, u.getBufferGrowth()+checksumSize)
		}
		count, err := u.request.Text.Read(u.chunk[len(u.chunk):min(cap(u.chunk)-checksumSize, chunkSize)])
		u.chunk = u.chunk[:len(u.chunk)+count]
		u.receivedSize += int64(count)
		u.atEOF = errors.Is(err, io.EOF)
		if u.atEOF {
			err = nil
		}
		if err := u.checkProgress(err); err != nil {
			return err
		}
	}
	u.hash.Write(u.chunk)
	return nil
}

func (u *upload) getBufferGrowth() int {
	growth := max(u.request.Size+1-u.receivedSize, 1) // one more byte, for the read that returns io.EOF
	if u.request.Size < 0 {
		growth = max((bufferGrowthFactor-1)*u.receivedSize, initialBufferSize)
	}
	return int(min(growth, int64(chunkSize-len(u.chunk))))
}

// checkProgress returns the reason to stop the upload after a read that returned readErr, if there is one.
func (u *upload) checkProgress(readErr error) error {
	declaredSize := u.request.Size
	switch {
	case u.now().After(u.deadline):
		return problem.New(problem.Timeout,
			"an upload is limited to %s (pastes.upload_timeout)", u.settings.UploadTimeout)
	case problem.KindOf(readErr) != 0:
		return readErr
	case readErr != nil:
		return problem.New(problem.Invalid, "the text was truncated after %d bytes", u.receivedSize)
	case declaredSize >= 0 && (u.receivedSize > declaredSize || u.atEOF && u.receivedSize < declaredSize):
		return problem.New(problem.Invalid, "the text does not have the declared length of %d bytes", declaredSize)
	}
	return u.settings.CheckSize(u.receivedSize)
}
