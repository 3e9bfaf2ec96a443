"""The package's public names."""

import inspect

import offload


def test_everything_public_has_a_docstring():
    public = {name: getattr(offload, name) for name in offload.__all__ if name != "__version__"}
    for name, owner in list(public.items()):
        fields = getattr(owner, "__annotations__", {})
        for member, value in vars(owner).items() if inspect.isclass(owner) else []:
            if not member.startswith("_") and member not in fields:
                public[f"{name}.{member}"] = value
    assert "Array.numpy" in public
    assert [name for name, value in public.items() if not value.__doc__] == []


def test_every_public_class_says_that_it_is_offloads():
    classes = [offload.Device, offload.Array, offload.Kernel, offload.Queue, offload.ForkError]
    assert {kind.__module__ for kind in classes} == {"offload"}


def test_every_exception_is_an_offload_error():
    exceptions = [getattr(offload, name) for name in offload.__all__ if name.endswith("Error")]
    assert offload.DeviceError in exceptions
    assert all(issubclass(kind, offload.Error) for kind in exceptions)
