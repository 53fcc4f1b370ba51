"""A transformer from texts to vectors, which carries its model inside it."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from covec.contract.answers import Pooling
from covec.contract.arguments import listed_texts
from covec.contract.errors import BadInputError
from covec.formats.exported import FACTORS, ExportedVersion
from covec.formats.one_file import StoreInMemory, write_one_file
from covec.io.termination import cleaning_up_on_termination
from covec.model import Model
from covec.model.model import version_of
from covec.model.objective import EARLIER
from covec.settings.declaring import Location
from covec.store.versions import open_version

_OWN_PARAMETERS = ("model", "pooling", "spelling")


class PackedModel(Model):
    """A model that is pickled as the bytes of its exported file, where `Model` is as an address."""

    def __init__(self, content: bytes) -> None:
        super().__init__(open_version(StoreInMemory(content)))
        self._content = content

    @classmethod
    def of(cls, model: Model) -> "PackedModel":
        """Without the factors, which `embed` does not need, and which are half of its size."""
        if isinstance(model, PackedModel):
            return model
        file = io.BytesIO()
        write_one_file(file, ExportedVersion(version_of(model)), omit=(*FACTORS, *EARLIER))
        return cls(file.getvalue())

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedModel, (self._content,)

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes


def _texts(given: Any) -> list[str]:
    """Also those of a table with one column, as a ColumnTransformer passes them."""
    if getattr(given, "ndim", len(getattr(given, "shape", ()))) == 2:
        if given.shape[1] != 1:
            raise BadInputError(f"give one column of texts, not {given.shape[1]}")
        given = np.asarray(given, object)[:, 0]
    return listed_texts(given, "texts")


class Vectorizer(TransformerMixin, BaseEstimator):
    """Turns texts into vectors, with a model that it trains in `fit` or one that it is given.

    `model` is a `Model`, a store or an exported file. Without it, `options` are the keywords of
    `covec.train.train`, such as `dim` and `min_count`. `pooling` and `spelling` are those of
    `Model.embed`. The model in use is `model_`, and a pickle holds it whole.
    """

    def __init__(
        self,
        model: Model | Location | None = None,
        *,
        pooling: Pooling = "mean",
        spelling: bool = False,
        **options: Any,
    ) -> None:
        self.model, self.pooling, self.spelling = model, pooling, spelling
        self.__dict__.update(options)
        self._packed: PackedModel | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Each is an attribute, as scikit-learn expects."""
        return {name: value for name, value in vars(self).items() if name == name.strip("_")}

    @property
    def _options(self) -> dict[str, Any]:
        return {
            name: each for name, each in self.get_params().items() if name not in _OWN_PARAMETERS
        }

    def set_params(self, **parameters: Any) -> Self:
        if parameters.get("model", self.model) != self.model:
            self._packed = None
        self.__dict__.update(parameters)
        return self

    def fit(self, X: Iterable[str | None], y: object = None) -> Self:
        """Train on the texts, unless there is a `model`, which stays as it is."""
        if unusable := self._options.keys() & {"store", "detach"}:
            raise BadInputError(
                f"a Vectorizer takes no {min(unusable)}; call `train`, and wrap that"
            )
        if self.model is None:
            self._packed = self._trained(_texts(X))
        elif self._options:
            raise BadInputError(
                f"{min(self._options)} is for training; give it or a model, not both"
            )
        self.model_.embed([], pooling=self.pooling, spelling=self.spelling)  # checks both
        return self

    def transform(self, X: Iterable[str | None]) -> NDArray[np.float32]:
        """A row for each text. One with no token that has a vector gets zeros."""
        return self.model_.embed(_texts(X), pooling=self.pooling, spelling=self.spelling).vectors

    def fit_transform(self, X: Iterable[str | None], y: object = None) -> NDArray[np.float32]:
        texts = list(X) if isinstance(X, Iterator) else X
        return self.fit(texts).transform(texts)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array([f"vectorizer{axis}" for axis in range(self.model_.dim)], object)

    @property
    def model_(self) -> Model:
        if self._packed is None:
            if self.model is None:
                raise NotFittedError("this Vectorizer has no model yet; call `fit`, or give one")
            given = self.model
            self._packed = PackedModel.of(given if isinstance(given, Model) else Model.open(given))
        return self._packed

    def _trained(self, texts: list[str]) -> PackedModel:
        from covec.train import Texts, train  # only training needs Dask

        with cleaning_up_on_termination(), tempfile.TemporaryDirectory(prefix="covec-") as folder:
            store = os.path.join(folder, "model")
            return PackedModel.of(train(Texts(texts), store=store, **self._options))

    def __sklearn_is_fitted__(self) -> bool:
        return self.model is not None or self._packed is not None

    def __sklearn_clone__(self) -> Self:
        """A given model is shared, as its store may be gone. A trained one is forgotten."""
        twin = type(self)(**self.get_params())
        if self.model is not None:
            twin._packed = PackedModel.of(self.model_)
        if output := getattr(self, "_sklearn_output_config", None):
            twin._sklearn_output_config = dict(output)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self.model is not None:
            state["_packed"] = self.model_
        if isinstance(self.model, Model):
            state["model"] = self.model_
        state.pop("client", None)  # a Dask client belongs to this process
        return state
