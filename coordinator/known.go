package coordinator

import (
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// knownFields is LeaseRequest.known: how many fields of each message, and values of each enum, a worker knows.
type knownFields map[string]uint32

// firstRelease is what is known to a worker that sends no such list. Such a worker would drop a later
// field in silence and compute another cell, so it must never be dealt one. These numbers never change.
var firstRelease = knownFields{
	"sgdsweep.v1.Shard": 2, "sgdsweep.v1.Task": 7, "sgdsweep.v1.Family": 7, "sgdsweep.v1.Problem": 11,
	"sgdsweep.v1.Rule": 4, "sgdsweep.v1.Vector": 2, "sgdsweep.v1.DataRef": 2,
	"sgdsweep.v1.Experiment": 3, "sgdsweep.v1.Law": 6, "sgdsweep.v1.Sampling": 6,
}

// complete reports whether the worker knows all that this program does, so that no shard needs a search.
// A type that it has never heard of is reached only through a field that it lacks.
func (k knownFields) complete() bool {
	for name, known := range k {
		descriptor, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name)) // nil if newer
		switch d := descriptor.(type) {
		case protoreflect.MessageDescriptor:
			if int(known) < d.Fields().Len() {
				return false
			}
		case protoreflect.EnumDescriptor:
			if int(known) < d.Values().Len() {
				return false
			}
		}
	}
	return true
}

// lacks names a field or enum value that a message uses and the worker does not know, or returns "".
func (k knownFields) lacks(m protoreflect.Message) (name string) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case uint32(field.Number()) > k[string(m.Descriptor().FullName())]:
			name = string(field.FullName())
		case field.IsList():
			for i := 0; i < value.List().Len() && name == ""; i++ {
				name = k.lacksValue(field, value.List().Get(i))
			}
		default:
			name = k.lacksValue(field, value)
		}
		return name == ""
	})
	return name
}

func (k knownFields) lacksValue(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	if field.Message() != nil {
		return k.lacks(value.Message())
	}
	if enum := field.Enum(); enum != nil && uint32(value.Enum()) >= k[string(enum.FullName())] {
		return string(field.FullName()) + " = " + string(enum.Values().ByNumber(value.Enum()).Name())
	}
	return ""
}
