"""Problems to solutions and certificates. Nothing here knows of labels or estimators."""
