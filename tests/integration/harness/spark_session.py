"""Runs statements in Spark, on the catalog that the first argument names, and prints their rows."""

import os
import sys
import tempfile

from pyspark.sql import SparkSession
from pyspark.sql.functions import hex as hex_digits

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
lake = {
    "": "org.apache.iceberg.spark.SparkCatalog",
    ".type": "rest",
    ".uri": sys.argv[1],
    ".warehouse": "s3://lake/",
    ".prefix": "lake",
    ".cache-enabled": "false",
    ".rest-metrics-reporting-enabled": "false",
    ".io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
    ".s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
    ".s3.path-style-access": "true",
}
settings = {f"spark.sql.catalog.lake{key}": value for key, value in lake.items()} | {
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    for statement in sys.argv[2:]:
        frame = spark.sql(statement)
        if statement.startswith("SELECT"):
            texts = frame.select(
                [
                    hex_digits(frame[at]) if kind == "binary" else frame[at].cast("string")
                    for at, (_, kind) in enumerate(frame.dtypes)
                ]
            )
            rows = (["NULL" if text is None else text for text in row] for row in texts.collect())
            print("rows:" + "; ".join(map("|".join, rows)))
    spark.stop()
