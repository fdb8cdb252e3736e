package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Codec turns values of a type into bytes and back. Decode must not change its bytes, nor
// return a value that shares them.
type Codec[T any] struct {
	Encode func(T) ([]byte, error)
	Decode func([]byte) (T, error)
}

// JSON returns the codec of package encoding/json.
func JSON[T any]() Codec[T] {
	return Codec[T]{
		Encode: func(value T) ([]byte, error) { return json.Marshal(value) },
		Decode: func(data []byte) (value T, err error) {
			err = json.Unmarshal(data, &value)
			return value, err
		},
	}
}

// Bytes returns the codec that changes nothing.
func Bytes() Codec[[]byte] {
	return Codec[[]byte]{
		Encode: func(value []byte) ([]byte, error) { return value, nil },
		Decode: func(data []byte) ([]byte, error) { return bytes.Clone(data), nil },
	}
}

// View has the keys with one prefix, as values of one type. Its methods take keys without
// the prefix, and are otherwise those of [Keyspace]. A codec's error comes with [ErrNotApplied].
type View[T any] struct {
	keys   Keyspace
	prefix string
	codec  Codec[T]
}

// NewView returns a view of the keys that begin with prefix.
func NewView[T any](keys Keyspace, prefix string, codec Codec[T]) View[T] {
	return View[T]{keys, prefix, codec}
}

func (v View[T]) encode(key string, value T) ([]byte, error) {
	data, err := v.codec.Encode(value)
	if err != nil {
		err = kv.NotApplied(fmt.Errorf("encode the value of %.80q: %w", v.prefix+key, err))
	}
	return data, err
}

func (v View[T]) decode(key string, data []byte) (T, error) {
	value, err := v.codec.Decode(data)
	if err != nil {
		err = kv.NotApplied(fmt.Errorf("decode the value of %.80q: %w", v.prefix+key, err))
	}
	return value, err
}

// Get reads a key. It returns [ErrNotFound] if there is none.
func (v View[T]) Get(ctx context.Context, key string) (value T, version uint64, err error) {
	entry, err := v.keys.Get(ctx, v.prefix+key)
	if err == nil {
		value, err = v.decode(key, entry.Value)
	}
	return value, entry.Version, err
}

// Put stores a value, and returns its version.
func (v View[T]) Put(ctx context.Context, key string, value T, options ...Option) (version uint64, err error) {
	data, err := v.encode(key, value)
	if err != nil {
		return 0, err
	}
	return v.keys.Put(ctx, v.prefix+key, data, options...)
}

// Delete removes a key, and reports whether there was one.
func (v View[T]) Delete(ctx context.Context, key string) (found bool, err error) {
	return v.keys.Delete(ctx, v.prefix+key)
}

// Update is [Keyspace.Update]. For an absent key, change is given the zero value.
func (v View[T]) Update(ctx context.Context, key string, change func(value *T, found bool) error, options ...Option) (T, error) {
	var value, zero T
	_, err := v.keys.Update(ctx, v.prefix+key, func(old []byte, found bool) (_ []byte, err error) {
		if value = zero; found {
			value, err = v.decode(key, old)
		}
		if err == nil {
			err = change(&value, found)
		}
		if err != nil {
			return nil, err
		}
		return v.encode(key, value)
	}, options...)
	if err != nil {
		return zero, err
	}
	return value, nil
}
