from .hidden import checks_of as checks_of
from .sameness import alike as alike
from .sameness import is_named as is_named
